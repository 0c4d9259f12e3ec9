"""Company documents: read, split, indexed, and searched with the asker's rights."""
