"""The entry point: `streamlit run app`."""

import sys
from pathlib import Path

# Streamlit puts only this folder on the path. Its parent holds `app` and `pages`, in a checkout and a wheel.
if (_PARENT := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.insert(0, _PARENT)

from app.router import main

main()
