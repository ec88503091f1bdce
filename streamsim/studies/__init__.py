"""The studies behind the commands, and the resumable runner that they share."""
