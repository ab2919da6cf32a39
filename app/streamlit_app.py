"""The entry point: `streamlit run app`. Streamlit imports it for the server, then runs it at each redraw."""

import sys
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

# Streamlit puts only this folder on the path. Its parent holds `app` and `pages`, in a checkout and a wheel.
if (_PARENT := str(Path(__file__).resolve().parents[1])) not in sys.path:
    sys.path.insert(0, _PARENT)

if __name__ == "__main__":
    from app.router import main

    main()
else:
    from app import serving

    # Streamlit finds this assignment by reading the file.
    server = st.App(
        Path(__file__).resolve(), middleware=[Middleware(serving.guard)], lifespan=serving.lifespan
    )
