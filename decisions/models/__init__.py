from decisions.models.tuning import ClassifierWeights, InstalledDefault, Mode, Pattern

__all__ = ["ClassifierWeights", "InstalledDefault", "Mode", "Pattern"]
