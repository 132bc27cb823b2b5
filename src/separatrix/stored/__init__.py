"""What users keep: the container of certificates and checkpoints, digests, and earlier versions."""
