"""Logistic regression on the features of `fsvm`: its first stage alone."""

from exudask.methods.pixels.texture_classifier import TextureClassifier
from exudask.methods.pixels.texture_features import TextureSettings


class LogisticMethod(TextureClassifier[TextureSettings]):
    name = "logistic"
    settings_type = TextureSettings


METHOD = LogisticMethod
