"""One file for each study, with a `shimbench.study.Study` as its `STUDY`."""
