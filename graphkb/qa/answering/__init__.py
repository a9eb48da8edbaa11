"""The templates' programs: about a frame, an operation or a cohort."""
