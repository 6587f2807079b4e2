"""What the tables of a large binary layer tell without a call into USD for each prim.

They only say what need not be asked, or asked twice. Every value is still read by USD.
"""
