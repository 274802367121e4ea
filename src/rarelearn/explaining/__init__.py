"""Why a model scores a row as it does, for any method."""
