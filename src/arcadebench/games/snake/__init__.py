"""Snake, in real time, to the rules and wire format of Opper's public benchmark."""
