pub fn encode(_: &super::Model) -> Vec<u8> { vec![] }
