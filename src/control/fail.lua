-- Raises an error that is meant for the user, and so names no place in Parlens.
return function(format, ...)
  error(format:format(...), 0)
end
