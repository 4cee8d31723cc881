"""The page that sets our results beside the paper’s."""
