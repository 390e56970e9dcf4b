"""What both games need to find the answer in a model's text.

Stored runs verify with this code, so a change to what it gives needs a new reader version.
"""
