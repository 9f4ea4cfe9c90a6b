"""The kinds of lesion that a method may outline."""

#: Hard exudates: the default everywhere, and what a column or an export means unless it says so.
EXUDATES = "exudates"
HAEMORRHAGES = "haemorrhages"
MICROANEURYSMS = "microaneurysms"
SOFT_EXUDATES = "soft_exudates"
LESION_TYPES = (EXUDATES, HAEMORRHAGES, MICROANEURYSMS, SOFT_EXUDATES)
