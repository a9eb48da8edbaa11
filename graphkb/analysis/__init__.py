"""Questions about time: in one operation, and across a cohort."""
