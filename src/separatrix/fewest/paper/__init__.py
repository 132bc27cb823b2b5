"""The methods of Christmann, Fischer and Joachims, a file for each."""
