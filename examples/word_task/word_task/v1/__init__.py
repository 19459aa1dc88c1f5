"""Generated from protos/word_task/v1/word.proto."""
