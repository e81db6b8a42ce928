"""What is proved of each kernel."""
