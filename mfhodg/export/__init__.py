"""Every file that is written for users, through one writer."""
