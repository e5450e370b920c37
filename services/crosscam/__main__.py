import sys

from crosscam.cli import main

sys.exit(main())
