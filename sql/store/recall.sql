select text from store.memory where key = $key;
