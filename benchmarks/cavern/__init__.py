"""The staged cavern of the paper, as an ordinary job. The set-up and recordings are from its authors' repository."""
