"""What `streamdepth watch` needs besides the service's shell."""
