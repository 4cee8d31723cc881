"""From stored runs to plain records that figures and tables draw."""
