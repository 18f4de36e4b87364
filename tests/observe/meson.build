suites += {
  'observe': files(
  ),
}
