"""Following a hosted agent: prompting it, recording its news, and answering its questions."""
