"""The compiled core: tokens, phrases, sentences and the scope of cues, over a batch of notes at a time."""
