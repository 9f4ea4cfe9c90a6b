"""The baseline of `fsvm`: the same machine, with every training pixel a full member."""

from exudask.methods.pixels.texture_classifier import SupportVectorClassifier


class PlainSupportVectorMethod(SupportVectorClassifier):
    name = "svm"
    fuzzy = False


METHOD = PlainSupportVectorMethod
