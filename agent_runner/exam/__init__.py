"""A sealed exam: the runner, with its agents on the far side of the network. See docs/exam.md.

`store` is all that an exam knows, and `roster` and `attempts` are its rules, as transactions. `hall` plays candidates'
steps through the env service, and alone decides what they are told; the three fronts only translate. `marking` turns
an ended attempt into a run folder, and `board` ranks those. `host` puts these together. `sitting` is the other side.
"""
