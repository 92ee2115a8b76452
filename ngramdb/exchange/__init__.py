"""Other tools' file formats: counts and ARPA."""
