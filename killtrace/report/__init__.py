"""Results to text. The only package that knows rich and Jinja."""
