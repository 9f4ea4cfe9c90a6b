"""The baseline of `fsvm`: the same machine, with every training pixel a full member."""

from exudask.methods.pixels.texture_classifier import SupportVectorClassifier


class PlainMachineMethod(SupportVectorClassifier):
    name = "svm"
    fuzzy = False


METHOD = PlainMachineMethod
