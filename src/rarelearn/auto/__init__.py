"""RareClassifier: the blend, its calibration and its decision rule."""
