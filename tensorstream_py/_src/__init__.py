"""All the code, in layers. Nothing here is public: the modules beside this folder say which names are."""
