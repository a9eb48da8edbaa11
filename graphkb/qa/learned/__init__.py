"""Questions that fit no template, as the learned engine reads them."""
