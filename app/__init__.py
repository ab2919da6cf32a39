"""The Streamlit app: router, sidebar, shared state and safe text. The pages lie in `pages/`."""
