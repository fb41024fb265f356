meaning: A call was cut more than once.
when: silence_kill AND attempts > 2
severity: note
