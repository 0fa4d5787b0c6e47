"""The trusted checker of inequalities: a proof is a list of inferences, each of which follows from its premises."""
