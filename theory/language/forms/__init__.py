"""Parts of the language that read their arguments in their own way. Each module has a table `FORMS`."""
