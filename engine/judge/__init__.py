"""The judge as an object: an answer goes in and a judgement comes out. It uses no database."""
