"""A model that needs other files in order to be applied is kept with them as one zip.

The model is the zip's first member. The name of each other member is the model's with a further
ending, as in `svm.model` and `svm.model.range`.
"""

BUNDLE_SUFFIX = ".bundle"  # Not .zip, which a plugin may give to a model of its own.
BUNDLE_TYPE = "application/zip"
