"""Audio files to samples and features. It knows no corpus kind."""
