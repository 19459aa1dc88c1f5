"""Every task inside other people's harnesses and trainers. See docs/harnesses.md.

A `Plan` names the problems in plain values that a log or a training row can hold, and a `Rollout` plays one of them.
Each other module is one harness's face over those two, and needs that harness installed. verifiers loads only
top-level packages, so its face is `qagym_taskset`.
"""
