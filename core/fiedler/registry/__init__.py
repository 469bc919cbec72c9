"""Plugin discovery, and the selection and running of implementations."""
