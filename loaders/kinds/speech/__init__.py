"""Speech as TFRecords of MFCC frames and character labels."""
