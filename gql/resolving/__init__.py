"""What every resolver uses: the request's context, described fields, and pages."""
