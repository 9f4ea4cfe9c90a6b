"""A fuzzy support vector machine on colour and Laws texture (J. Digital Imaging, 2015)."""

from exudask.methods.pixels.texture_classifier import SupportVectorClassifier


class FuzzySupportVectorMethod(SupportVectorClassifier):
    name = "fsvm"
    fuzzy = True


METHOD = FuzzySupportVectorMethod
