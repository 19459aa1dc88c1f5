"""The typed client, where OpenEnv's tools look for it. OpenEnv's GenericEnvClient plays every task too."""

from annotation_qa_env import AnnotationQAAction, AnnotationQAEnv

__all__ = ["AnnotationQAAction", "AnnotationQAEnv"]
