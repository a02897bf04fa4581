SELECT id, page FROM views
