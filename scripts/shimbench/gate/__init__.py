"""The regression gate behind `shimbench check`: docs/gate.md."""
