"""`python -m shimbench`."""

import sys

from shimbench.cli import main

sys.exit(main())
