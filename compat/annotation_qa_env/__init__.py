"""Annotation review with OpenEnv's client interface, over the env service's --http-port. `openenv` is not needed."""

from annotation_qa_env.client import AnnotationQAEnv, SyncAnnotationQAEnv
from annotation_qa_env.models import AnnotationQAAction, AnnotationQAObservation, AnnotationQAState, StepResult

__all__ = [
    "AnnotationQAAction",
    "AnnotationQAEnv",
    "AnnotationQAObservation",
    "AnnotationQAState",
    "StepResult",
    "SyncAnnotationQAEnv",
]
